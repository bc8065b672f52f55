from tests.router.conftest import harness  # noqa: F401  (a fixture)
