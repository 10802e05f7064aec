"""Applies the file of stock and prices at `availability.path` to the store. This Airflow DAG runs hourly.

It takes seconds, needs no refresh, and holds through a rollback. A file that would leave under half of the available
products is refused: if that is meant, trigger the DAG with `force`. A shop that sets no path has no such DAG.
"""

from recsys_airflow.dag_builder import availability_dag, for_each_shop

dags = for_each_shop(availability_dag, __doc__)
