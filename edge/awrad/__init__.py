"""Follows Quran recitation and counts dhikr, offline."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or ONNX Runtime, once imported, keeps a device id and reports home
