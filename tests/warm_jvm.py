"""Starts Spark's JVM, prints the variables with which PySpark attaches to it, and keeps it until its input closes."""

import json
import sys
from pathlib import Path

from recsys.config.compute import Compute
from recsys.signals.spark import spark_session

with spark_session(Compute(spark_memory="2g"), "UTC", Path(sys.argv[1]), rows=0) as spark:
    gateway = spark.sparkContext._gateway.gateway_parameters
print(json.dumps({"PYSPARK_GATEWAY_PORT": str(gateway.port), "PYSPARK_GATEWAY_SECRET": gateway.auth_token}), flush=True)
sys.stdin.read()
