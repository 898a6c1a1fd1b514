"""Answers a JSON list of cases on standard input with urllib.robotparser's verdicts."""
import base64
import json
import sys
import urllib.robotparser

verdicts = []
for case in json.load(sys.stdin):
    parser = urllib.robotparser.RobotFileParser()
    parser.parse(base64.b64decode(case["File"]).decode("utf-8", "replace").splitlines())
    verdicts.append([parser.can_fetch(case["Agent"], url) for url in case["URLs"]])
json.dump(verdicts, sys.stdout)
