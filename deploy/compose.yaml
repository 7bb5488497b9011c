# A station and a hub on one machine. docs/install.md has the commands that set them up.
name: andon

x-andon: &andon
  image: andon
  build: ..
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 1m
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  hub:
    <<: *andon
    command: [hub, --listen, ":8480", --mqtt, ":8883", --name, hub, --name, localhost]
    volumes: ["hub:/data"]
    # For other machines: drop 127.0.0.1, add 8883:8883, and add this machine's --name above.
    ports: ["127.0.0.1:8480:8480"]

  # It does not depend on the hub: the line runs without one.
  station:
    <<: *andon
    command: [run]
    volumes: ["station:/data"]
    # ports: ["127.0.0.1:8470:8470"]   # its page and /metrics, with listen: "0.0.0.0:8470" and api.token in the config
    # devices: [/dev/video0]
    # For a PLC, add "502:5020" to those, with plc: {listen: "0.0.0.0:5020", allow: [...]} in the config

volumes:
  hub:
  station:
