"""Two small applications with a dependency, tests and a server. Both install with no network."""

import json
import subprocess
import zipfile
from pathlib import Path

from tests import projects

PYTHON = {
    "requirements.txt": "./vendor/money-1.0-py3-none-any.whl\n",
    "shop/__init__.py": "",
    "shop/cart.py": "import money\n\n\ndef total(prices):\n    return money.show(max(prices))\n",
    "tests/__init__.py": "",
    "tests/test_cart.py": """\
import unittest

from shop.cart import total


class Cart(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), "¥3")
""",
}
_WHEEL = {
    "money.py": "def show(amount):\n    return f'¥{amount}'\n",
    "money-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: money\nVersion: 1.0\n",
    "money-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "money-1.0.dist-info/RECORD": "",
}
_SCRIPTS = {"build": "node --check server.js", "test": "node --test", "dev": "node server.js"}
NODE = {
    "package.json": json.dumps(
        {"name": "shop", "scripts": _SCRIPTS, "dependencies": {"money": "file:vendor/money"}}
    ),
    "vendor/money/package.json": '{"name": "money", "version": "1.0.0"}',
    "vendor/money/index.js": "exports.show = (amount) => `¥${amount}`;\n",
    "cart.js": "exports.total = (prices) => require('money').show(Math.max(...prices));\n",
    "cart.test.js": """\
const assert = require('node:assert');
require('node:test')('total', () => assert.equal(require('./cart').total([1, 2]), '¥3'));
""",
    "server.js": """\
const { total } = require('./cart');
require('node:http').createServer((request, response) => {
  response.setHeader('content-type', 'text/html; charset=utf-8');
  response.end(`<h1>${total([1, 2])}</h1><script>console.error('no coupon')</script>`);
}).listen(process.env.PORT, '127.0.0.1');
""",
}


def add_python_application(path, env):
    """A package that pip installs. Its one test fails until `max` becomes `sum`."""
    projects.write(Path(env["HOME"]), {".config/pip/pip.conf": "[global]\nno-index = true\n"})
    wheel = path / PYTHON["requirements.txt"].strip()
    wheel.parent.mkdir()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in _WHEEL.items():
            archive.writestr(name, text)
    projects.git(path, env, "add", "vendor")
    projects.git(path, env, "commit", "-qm", "Add a wheel")
    projects.commit(path, env, PYTHON, "Add the cart")
    projects.ignore(path, env, ".venv/", "__pycache__/")


def add_node_application(path, env):
    """A web server that npm installs. Its one test fails until the total is a sum."""
    offline = "offline=true\naudit=false\nupdate-notifier=false\n"
    projects.commit(path, env, NODE | {".npmrc": offline}, "Add the cart")
    projects.ignore(path, env, "node_modules/")
    subprocess.run(["npm", "install", "--silent"], cwd=path, env=env, check=True)
    projects.git(path, env, "add", "package-lock.json")
    projects.git(path, env, "commit", "-qm", "Lock the dependencies")
