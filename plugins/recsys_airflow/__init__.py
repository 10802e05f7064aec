"""Runs the steps of recsys as Airflow tasks."""
