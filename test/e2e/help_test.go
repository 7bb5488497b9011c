package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

func TestHelpShowsExamplesHoweverItIsAskedFor(t *testing.T) {
	t.Parallel()
	for asked, example := range map[string]string{
		"":                    "andon demo",
		"help":                "andon demo",
		"init --help":         "andon init rtsp://",
		"help model rollback": "andon model rollback -c",
		"policy -h":           "andon policy reset -c",
		"hub --help":          "andon hub --listen",
	} {
		result := rig.Andon(t, strings.Fields(asked)...)
		assert.Zero(t, result.Status, asked)
		_, shown, _ := strings.Cut(result.Stdout, "\nExamples:\n")
		assert.Contains(t, shown, example, asked)
	}
}

func TestVersionNamesTheLibrariesThatAreLoaded(t *testing.T) {
	t.Parallel()
	pins, err := os.ReadFile("../../scripts/packages/native.yml")
	require.NoError(t, err)
	versions := rig.JSONLines[map[string]string](t, rig.Andon(t, "version", "--json").Stdout)[0]
	assert.Contains(t, string(pins), "libopencv="+versions["opencv"]+"=")
	assert.Contains(t, string(pins), "onnxruntime-cpp="+versions["onnxruntime"]+"=")
	assert.Contains(t, rig.Andon(t, "--version").Stdout, "andon "+versions["andon"]+"\n")
}

func TestVersionComesFromGitAlsoInASourceArchive(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	script := exec.CommandContext(t.Context(), "bash", "-ec", `
		mkdir -p repo/scripts archive; cp "$0/scripts/version" repo/scripts; cp "$0/.gitattributes" repo; cd repo
		commit() { git add .; git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m x; }
		scripts/version
		git init -q; commit; scripts/version
		git tag v1.2.0-rc1; scripts/version
		commit; git tag v1.2.0; scripts/version
		commit; scripts/version
		git archive HEAD | tar -xC ../archive; ../archive/scripts/version
		touch new; scripts/version`, root)
	script.Dir = t.TempDir()
	script.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_COMMITTER_DATE=2024-03-04T05:06:07Z"}
	out, err := script.CombinedOutput()
	require.NoError(t, err, string(out))
	const commit = `\+20240304\.050607\.[0-9a-f]+`
	assert.Regexp(t, `^0\.0\.0\+unknown\n0\.0\.0`+commit+`\n1\.2\.0~rc1\n1\.2\.0\n(1\.2\.0`+commit+`\n){2}1\.2\.0`+commit+`\.edited\n$`, string(out))
}

func TestBashCompletesCommandsFlagsAndValues(t *testing.T) {
	t.Parallel()
	for line, wanted := range map[string][]string{
		"andon po":                            {"policy"},
		"andon model r":                       {"rollback"},
		"andon run --on":                      {"--once"},
		"andon hub --frame-":                  {"--frame-days", "--frame-space"},
		"andon model check m --runtime openv": {"openvino"},
		"andon run -c ":                       nil, // which leaves it to bash's file names
	} {
		out, err := exec.CommandContext(t.Context(), "bash", "-ec",
			`. <("$0" completion bash); COMP_LINE=$1 COMP_POINT=${#1}; _andon "$0"; echo "${COMPREPLY[@]}"`, rig.Binary(), line).CombinedOutput()
		require.NoError(t, err, string(out))
		assert.ElementsMatch(t, wanted, strings.Fields(string(out)), line)
	}
}
