package main

// An example's line is what follows "andon".
type example struct{ purpose, line string }

// examples are by command. A test parses each, and insists that every command has one.
var examples = map[string][]example{
	"": {
		{"See it work, with nothing to set up.", `demo`},
		{"Set up a station for your camera.", `init rtsp://192.0.2.7/stream1`},
		{"Run it.", `run`},
	},
	"demo": {
		{"Run until Ctrl-C.", `demo`},
		{"Print the records of half a minute.", `demo --for 30s --json`},
	},
	"init": {
		{"A new line, which first collects frames to label.", `init rtsp://192.0.2.7/stream1 --station press-3 --name "Press 3, exit belt" --zone 0.3,0.1,0.7,0.9`},
		{"A camera that uploads its images, and a model with known thresholds.", `init ./incoming --model crack.onnx --review-at 0.35 --reject-at 0.8`},
		{"A look at a shelf every ten seconds; the address, with its password, is typed in.", `init - --every 10s --model shelf.onnx`},
	},
	"run": {
		{"Inspect until stopped.", `run -c andon.yaml`},
		{"Inspect a video or a folder at full speed, and print each record.", `run --once --json`},
	},
	"check": {
		{"Try an edited config, also beside the running station.", `check -c andon.yaml`},
		{"Save each camera's picture, with its zones, somewhere else.", `check --pictures /tmp/zones`},
	},
	"status": {
		{"See what is wrong, if anything.", `status -c /etc/andon/andon.yaml`},
	},
	"override": {
		{"This rejected part was good.", `override --part 4711 good --note "oil film"`},
		{"Label by the id in a record or an alert.", `override ID defect --class crack`},
	},
	"context": {
		{"A changeover.", `context sku=A-100 lot=L7`},
		{"The lot has ended.", `context lot=`},
	},
	"divert": {
		{"Scrap nothing while the lamp is replaced.", `divert crack --for 30m --note "lamp flickers"`},
		{"End that early.", `divert crack --for 0`},
	},
	"model push": {
		{"Switch a station to a model and its thresholds.", `model push crack.onnx --policy policy.json --broker mqtts://broker.example --station press-3`},
		{"Only stage it, for a trial.", `model push crack.onnx --rule crack --broker mqtts://broker.example --station press-3`},
	},
	"model check": {
		{"See whether a model loads, and how long it takes here.", `model check crack.onnx`},
		{"Compare another runtime.", `model check crack.onnx --runtime openvino --threads 2`},
	},
	"model rollback": {
		{"Undo the last change of model, on the station itself.", `model rollback -c andon.yaml`},
	},
	"policy push": {
		{"Send the thresholds that tune wrote.", `policy push policy.json --broker mqtts://broker.example --station press-3`},
	},
	"policy show": {
		{"See which pushed thresholds outrank the config's.", `policy show`},
	},
	"policy confirm": {
		{"The rule's model was replaced, and its thresholds still hold.", `policy confirm crack`},
	},
	"policy reset": {
		{"Go back to the config's thresholds.", `policy reset -c andon.yaml`},
	},
	"hub serve": {
		{"A hub for this machine alone.", `hub`},
		{"A hub for the plant, with TLS.", `hub --listen :8480 --mqtt :8883 --name hub.plant.example`},
		{"Use the plant's broker.", `hub --broker mqtts://broker.example --username andon-hub`},
		{"One of a fleet's replicas.", `hub --broker mqtts://broker.example --database postgres://andon@db.example/andon --bucket https://s3.example/andon`},
	},
	"hub move": {
		{"The plant has outgrown one machine.", `hub move --data /var/lib/andon-hub --database postgres://andon@db.example/andon --bucket https://s3.example/andon`},
	},
	"hub people list": {
		{"See who may sign in.", `hub people`},
	},
	"hub people add": {
		{"Add someone who may change thresholds.", `hub people add NAME --role engineer`},
	},
	"hub people reset": {
		{"Someone has lost their password.", `hub people reset NAME`},
	},
	"hub token": {
		{"Enrol a new station.", `hub token`},
		{"Replace a station's PC.", `hub token press-3`},
	},
	"hub backup": {
		{"Copy a running hub.", `hub --data /var/lib/andon-hub backup /mnt/backup/hub-monday`},
	},
	"join": {
		{"Use the token that `andon hub token` printed.", `join TOKEN -c andon.yaml`},
		{"The hub has another address from here.", `join TOKEN --hub https://192.0.2.5:8480`},
	},
	"export": {
		{"One rule's labelled frames, to teach from.", `export --rule crack -o parts`},
		{"Boxes for a detector, as one file.", `export --format yolo --from 2027-01-01 -o cracks.zip`},
	},
	"import": {
		{"See what the files that were moved between good and defect would change.", `import parts --dry-run`},
		{"Take the corrections.", `import parts`},
	},
	"score": {
		{"Score labelled images; the CSV is what tune reads.", `score --model crack.onnx parts/test`},
		{"See where the model looks.", `score --model crack.onnx --heat-maps maps part.png`},
	},
	"simulate": {
		{"A camera at rtsp://127.0.0.1:8554/stream.", `simulate`},
		{"A video, with the truth about each part.", `simulate --video belt.mp4 --parts 100`},
		{"Labelled images to teach from.", `simulate --stills parts --parts 200`},
	},
	"teach": {
		{"A model from parts/good and parts/defect, with crack.scores.csv for tune.", `teach parts -o crack.onnx --download`},
		{"With no network, and no pretrained file.", `teach parts -o crack.onnx --backbone builtin`},
	},
	"doctor": {
		{"Why have the rejects gone up?", `doctor -c andon.yaml --html findings.html`},
		{"Compare two folders of images.", `doctor --baseline last-week --now today`},
		{"The camera was moved on purpose.", `doctor --new-baseline cam-07 --note "new bracket"`},
	},
	"tune": {
		{"One threshold, for a line on which 1 % of parts are defective.", `tune scores.csv --escape-cost 60 --false-alarm-cost 8.8 --defect-rate 0.01`},
		{"With a review between pass and reject, written as a policy.", `tune scores.csv --costs costs.yaml --review-cost 0.8 --defect-rate 0.01 --rule crack --policy policy.json`},
	},
	"completion": {
		{"For bash: save this as ~/.local/share/bash-completion/completions/andon.", `completion bash`},
		{"For zsh: save this as _andon in a folder of $fpath.", `completion zsh`},
		{"For fish: save this as ~/.config/fish/completions/andon.fish.", `completion fish`},
	},
	"version": {
		{"For a bug report.", `version`},
		{"For an inventory.", `version --json`},
	},
}
