from tests.exports.conftest import full_export, linear_export

__all__ = ["full_export", "linear_export"]
