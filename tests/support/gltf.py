"""Khronos's glTF validator, which `make corpus` installs beside the environment's Python."""

import json
import subprocess
import sys

_SCRIPT = """
const fs = require("fs"), path = require("path"), file = process.argv[1];
const read = name => new Uint8Array(fs.readFileSync(name));
require("gltf-validator").validateBytes(read(file), {
  maxIssues: 0,
  externalResourceFunction: async uri => read(path.join(path.dirname(file), decodeURIComponent(uri))),
}).then(report => console.log(JSON.stringify(report.issues.messages.filter(issue => issue.severity == 0))));
"""


def errors_in(path):
    """The code of each kind of error."""
    command = "node", "-e", _SCRIPT, str(path)
    printed = subprocess.run(command, cwd=sys.prefix, capture_output=True, check=True).stdout
    return sorted({issue["code"] for issue in json.loads(printed)})
