"""Refreshes **assortments**: sets of products that go together, such as a living room.

A run for date D uses the events before the start of D. Topics train for the last retraining day on or before D; every
run folds in that day's catalogue, learns what goes together from baskets, and publishes. A run for an earlier date
than the live version's is stored, and does not go live.

To run one date, trigger this Airflow DAG with the `date` param. To undo a publish, use the rollback DAG.
"""

from functools import partial

from recsys_airflow.dag_builder import for_each_shop, refresh_dag

dags = for_each_shop(partial(refresh_dag, "assortments"), __doc__)
