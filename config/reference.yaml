# Every key of a station's config.
#
# A key that is set here shows its default, unless it is marked "required" or "example".
# A line that starts with "#> " is an example of a key that is off unless you set it.
# Paths are relative to this file. An unknown key is an error, as is one without a value.
# docs/limits.md has the ranges, and docs/words.md the terms.
#
# A secret can be written in four ways:
#   "the text"    "text with ${VARIABLE} in it"    {env: VARIABLE}    {file: path}

station: press-3            # required: letters, digits, - and _; unique on its broker
data: ./data                # records that wait for the centre, recent frames, pushed models and thresholds
listen: 127.0.0.1:8470      # the page, the API, /metrics, /healthz and /readyz; or `off`

#> api:
#>   token: {env: ANDON_API_TOKEN}   # a secret; required off loopback
#>   cert: tls/station.crt           # with key: serve HTTPS
#>   key: tls/station.key

mqtt:                       # without this section the station only buffers
  url: mqtts://broker.example:8883   # required; mqtt:// is for loopback
  insecure: false           # true allows mqtt:// over the network
#>   username: press-3               # a secret
#>   password: {file: mqtt.password} # a secret
#>   ca: tls/plant-ca.crt            # trusted instead of the system's authorities
#>   cert: tls/client.crt            # with key: mutual TLS
#>   key: tls/client.key
#>   client_id: press-3              # only if the broker demands a fixed one
  acks: centre              # whose word lets a record be deleted; `broker` is for a centre that sends no acks
  ack_timeout: 5s           # a record that is not acked by then is sent again
  max_message: 128kB        # frames are cut into chunks that fit
  bandwidth: 0              # bytes a second, such as 200kB; 0 is no cap

#> plc:                              # a Modbus TCP server, with no authentication; `plc: {}` takes the defaults
#>   listen: 192.0.2.10:502          # 127.0.0.1:5020 if left out
#>   allow: [192.0.2.20, 192.0.2.64/28]   # required off loopback
#>   rules: [crack]                  # the worst verdict wins; if left out, those with trigger external or part
#>   recipes: {1: A-100, 2: B-200}   # a recipe number's SKU

storage:
  outbox: 1GB               # records that wait for the centre; past this, the least valuable are dropped
  recent: 2GB               # the latest frames of every verdict

sampling:                   # caps for each rule; reviews and audits have none
  rejects_per_hour: 60      # frames of rejects that go to the centre
  collect_per_day: 500      # frames that go while there is no model or no thresholds

doctor:
  stale_after: 744h         # thresholds this old (31 days) are a finding; 0 for never

#> shifts:                           # sets `shift` in each inspection's context
#>   timezone: Europe/Berlin
#>   timetable:
#>     - {name: early, from: "06:00", to: "14:00"}
#>     - {name: night, from: "22:00", to: "06:00", days: [mon, tue, wed, thu, fri]}   # days it starts on

#> webhook: https://alerts.example/andon   # a secret; alerts are posted here, without their images

cameras:
  - id: cam-07              # required
#>     name: Press 3, exit belt      # what people are shown; the id if left out
    source: rtsp://camera.example/stream1   # required; a secret. Or an HTTP address, a device,
                                            # a video file, a folder, or `api`
#>     username: viewer              # a secret
#>     password: "${CAMERA_PASSWORD}"   # a secret
#>     masks:                        # blacked out before anything is scored, stored or sent
#>       - [0, 0, 0.2, 0.3]
  - id: drop
    source: ./incoming      # example
#>     pattern: "{lot}_{part}"       # context from each file's name
    delete_after: false     # true deletes each image once its record is on the disk

rules:
  - id: crack               # required
    camera: cam-07          # required
#>     model: models/crack.onnx      # without one, parts go to review
    runtime: onnxruntime    # or opencv, or openvino
    threads: 1              # for one inspection; several inspections already run side by side
    trigger: part           # required for a stream or a video: part, external, interval or each
    worst_of: 1             # trigger part: frames to score of each part
#>     deadline: 500ms               # a later verdict becomes `error`; 2s for trigger external and for a PLC
#>     zone: [0.3, 0.1, 0.7, 0.9]    # x1, y1, x2, y2 as fractions, or [[x, y], [x, y], [x, y], ...]
#>     review_at: 0.35               # pass < review_at <= review < reject_at <= reject
#>     reject_at: 0.80               # without thresholds, parts go to review
#>     when:                         # other thresholds, for a class or any context keys
#>       - {shift: night, supplier: acme, review_at: 0.25, reject_at: 0.7}
    audit_rate: 0.01        # the share of passes and rejects that is sent for review at random
#>     bounds:                       # no pushed policy may go outside these
#>       review_at: [0.1, 0.5]
#>       reject_at: [0.5, 0.95]
#>       audit_rate: [0.005, 0.1]
#>     skus:                         # with this list, any other SKU goes to review
#>       A-100: {}                   # as the rule
#>       B-200: {model: models/b200.onnx, zone: [0.2, 0.1, 0.8, 0.9], review_at: 0.4, reject_at: 0.7}
#>     reject_limits:                # each raises an alert
#>       run: 5                      # this many rejects in a row
#>       rate: 0.2                   # more than this share ...
#>       over: 100                   # ... of so many inspections; 100 if left out

  - id: shelf
    camera: cam-07
    trigger: interval       # example
    every: 2s               # required for trigger interval
#>     classes: [person]             # only these count; otherwise all but `good` do
#>     expect:                       # an absence counts, as the class "missing bottle"
#>       - {class: bottle, at_least: 6, with: shelf}   # with: only while that class is in view
    alert:                  # without this section the rule raises no alerts
      text: Empty shelf at {camera}   # required; also {station}, {rule}, {class}, {score} and context keys
      severity: warning     # or info, or critical
      hold: 0s              # rejects must last this long
      clear: 0s             # and be gone this long before the next alert
      cooldown: 0s          # the least time between two alerts

  - id: dropped
    camera: drop
    trigger: each           # a folder's default; or external
