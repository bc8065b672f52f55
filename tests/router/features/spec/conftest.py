from tests.router.features.delivery.conftest import shop  # noqa: F401
