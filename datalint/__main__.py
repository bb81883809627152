from datalint.cli import run

run()
