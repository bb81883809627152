"""Small leaky projects, shared by the tests of each output."""

import pytest

LEAKY = """
version: 1
data: data.csv
entities:
  - keys: patient
label: {column: relapsed}
split: {column: set}
include: [team/billing.yaml]
columns:
  pulse: {available_at: before}
  dose: {available_at: unknown}
"""
BILLING = """
owner: billing

columns:
  refund: {available_at: +4d}
"""
ROWS = """
patient,pulse,dose,refund,relapsed,set
patient-ada,61.125,1.5,7001.25,0,train
patient-bob,88.375,2.5,7002.25,1,train
patient-bob,91.625,3.5,7003.25,1,test
patient-cy,70.875,4.5,7004.25,0,test
"""


@pytest.fixture
def leaky(project):
    """An error on rows, an error in an included file, a warning, and rules that are skipped."""
    project.write("datalint.yaml", LEAKY)
    project.write("team/billing.yaml", BILLING)
    project.write("data.csv", ROWS)
    return project
