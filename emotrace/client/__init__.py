"""The Python client. Import `Client` and `AsyncClient` from `emotrace`."""

DEFAULT_URL = "http://127.0.0.1:8470"
