package e2e

import (
	"encoding/csv"
	"encoding/json"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/access"
	"andon/hub/store"
	"andon/internal/rig"
)

// guideReader types the guide's commands into a shell, block by block. Only the ports are changed.
type guideReader struct {
	t       *testing.T
	folder  string
	blocks  []string
	ports   *strings.Replacer
	env     []string
	running map[string]*rig.Process // by the line that started it
}

func openGuide(t *testing.T) *guideReader {
	page, err := os.ReadFile("../../docs/guide.md")
	require.NoError(t, err)
	var ports []string
	for _, port := range []string{"8470", "8480", "1883", "8554", "5020"} {
		ports = append(ports, port, strconv.Itoa(rig.FreePort(t)))
	}
	r := &guideReader{
		t: t, folder: t.TempDir(), ports: strings.NewReplacer(ports...), running: map[string]*rig.Process{},
		env: []string{"PATH=" + filepath.Dir(rig.Binary()) + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir()},
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		r.blocks = append(r.blocks, r.ports.Replace(string(block[1])))
	}
	return r
}

func (r *guideReader) shell(script string) *rig.Process {
	command := exec.Command("bash", "-ec", script)
	command.Dir, command.Env = r.folder, r.env
	return rig.Start(r.t, command)
}

// next runs the next block, which must be about the given words, and returns its output.
func (r *guideReader) next(about string) string {
	r.t.Helper()
	require.NotEmpty(r.t, r.blocks, about)
	block := r.blocks[0]
	require.Contains(r.t, block, about)
	r.blocks = r.blocks[1:]
	return r.run(block)
}

func (r *guideReader) run(block string) (output string) {
	r.t.Helper()
	var script string
	flush := func() {
		process := r.shell(script)
		require.Zero(r.t, process.Wait(), "%s%s", script, process.Stderr())
		output, script = output+process.Stdout(), ""
	}
	for line := range strings.Lines(block) {
		if command, background := strings.CutSuffix(line, " &\n"); background {
			flush()
			r.running[command] = r.shell("exec " + command)
		} else {
			script += line
		}
	}
	flush()
	return output
}

// signInToHub follows the link that the hub prints, and keeps the tokens as the guide says.
func (r *guideReader) signInToHub() *guardedHub {
	process := r.running[r.ports.Replace("andon hub --listen 127.0.0.1:8480 --mqtt 127.0.0.1:1883")]
	var printed []string
	rig.Wait(r.t, "the hub's link and token", func() bool {
		printed = regexp.MustCompile(`(?s)(\S+key=\S+).*andon join (\S+)\n`).FindStringSubmatch(process.Stdout())
		return printed != nil
	})
	jar, _ := cookiejar.New(nil)
	hub := &guardedHub{Process: process, t: r.t, client: &http.Client{Jar: jar}, URL: r.ports.Replace("http://127.0.0.1:8480")}
	hub.follow(printed[1])
	r.env = append(r.env, "JOIN_TOKEN="+printed[2], "API_TOKEN="+postToHub[access.APIToken](hub, "/account/tokens", `{"purpose": "guide"}`).Token)
	return hub
}

// review labels every frame with the truth about the part that it shows.
func (r *guideReader) review(hub *guardedHub) {
	file, err := os.Open(filepath.Join(r.folder, "belt.csv"))
	require.NoError(r.t, err)
	defer file.Close()
	truth, err := csv.NewReader(file).ReadAll()
	require.NoError(r.t, err)
	var found struct{ Inspections []store.Ref }
	_, answer := hub.call(http.MethodGet, "/inspections?limit=1000", "")
	require.NoError(r.t, json.Unmarshal(answer, &found))
	parts := truth[1:]
	require.Len(r.t, found.Inspections, len(parts))
	seq := func(ref store.Ref) int {
		n, _ := strconv.Atoi(ref.ID[strings.LastIndexByte(ref.ID, '-')+1:])
		return n
	}
	slices.SortFunc(found.Inspections, func(a, b store.Ref) int { return seq(a) - seq(b) })
	for i, ref := range found.Inspections {
		label := parts[i][slices.Index(truth[0], "label")]
		postToHub[struct{}](hub, "/inspections/"+ref.Station+"/"+ref.ID+"/labels", `{"label": "`+label+`"}`)
	}
}

func TestTheGuideLeadsFromACameraToAGate(t *testing.T) {
	t.Parallel()
	rig.SystemTool(t, "mbpoll")
	r := openGuide(t)

	r.next("andon init")
	assert.FileExists(t, filepath.Join(r.folder, "check/cam-1.jpg"))
	r.run("sed -i s/8470/" + r.ports.Replace("8470") + "/ andon.yaml")

	r.next("andon hub")
	hub := r.signInToHub()
	r.next("andon run --once")
	r.review(hub)
	r.next("andon export")
	r.next("andon teach")
	assert.Contains(t, r.next("andon tune"), "Cost per 1,000 parts")
	r.next("--policy policy.json")

	r.next("andon run &")
	station := r.running["andon run"]
	station.AwaitLog("connected to the broker")
	assert.Contains(t, r.next("andon model push"), "is in force on station press-3")

	station.Signal(syscall.SIGTERM)
	require.Zero(t, station.Wait())
	r.next("plc:")
	r.running["andon run"].AwaitLog("camera is running")

	require.Len(t, r.blocks, 1, "the guide has commands that this test does not run")
	var verdicts string
	rig.Wait(t, "the PLC to see a pass, and a part that is stopped", func() bool {
		verdicts += r.run(r.blocks[0])
		return regexp.MustCompile(`\s1\n`).MatchString(verdicts) && regexp.MustCompile(`\s[23]\n`).MatchString(verdicts)
	})
}
