"""MQTT: the client, its topics, and the embedded broker."""
