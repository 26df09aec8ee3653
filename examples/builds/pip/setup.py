from subprocess import check_call

from setuptools import setup

check_call(["keyschema", "generate", "keys.toml", "--lang", "python", "--out", "trips/keys.py"])
check_call(["keyschema", "check", "keys.toml", "--source", "trips", "--deny-warnings"])
setup(name="trips", version="1", packages=["trips"])
