from tests.router.conftest import stage  # noqa: F401  (a fixture)
