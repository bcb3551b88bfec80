"""The network: MQTT's client and embedded broker, Home Assistant, and the phone's page."""
