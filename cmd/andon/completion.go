package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Each script asks the program itself, with the line so far in COMP_LINE. Where that has nothing
// to offer, the shell completes file names.
var completionScripts = map[string]string{
	"bash": `_andon() {
  mapfile -t COMPREPLY < <(COMP_LINE=$COMP_LINE COMP_POINT=$COMP_POINT "${1/#\~/$HOME}" 2>/dev/null)
}
complete -o default -F _andon andon
`,
	"zsh": `#compdef andon
_andon() {
  local -a offers
  offers=(${(f)"$(COMP_LINE="andon ${words[2,CURRENT]}" ${~words[1]} 2>/dev/null)"})
  compadd -a offers || _files
}
if [[ $funcstack[1] == _andon ]]; then _andon; else compdef _andon andon; fi
`,
	"fish": `function __andon_offers
  set -l words (commandline -opc)
  env COMP_LINE=(commandline -cp | string collect) $words[1] 2>/dev/null
end
complete -c andon -f -n '__andon_offers | string length -q' -a '(__andon_offers)'
`,
}

func (c completionCommand) Run() error {
	_, err := fmt.Print(completionScripts[c.Shell])
	return err
}

// answerShell answers a completion script, if that is who started the program.
func answerShell(parser *kong.Kong, args []string) (answered bool) {
	line := strings.Fields(os.Getenv("COMP_LINE"))
	if len(args) > 0 || len(line) == 0 || filepath.Base(line[0]) != parser.Model.Name {
		return false
	}
	command, _ := kongplete.Command(parser) // it fails only on a predictor tag, and there is none
	offerDefaultFlags(parser.Model.Node, &command)
	return complete.New(parser.Model.Name, command).Complete()
}

// offerDefaultFlags lets `andon hub` complete the flags of `andon hub serve`, which it stands for.
func offerDefaultFlags(node *kong.Node, command *complete.Command) {
	if node.DefaultCmd != nil {
		command.Flags = command.Sub[node.DefaultCmd.Name].GlobalFlags
	}
	for _, child := range node.Children {
		if sub, offered := command.Sub[child.Name]; offered {
			offerDefaultFlags(child, &sub)
			command.Sub[child.Name] = sub
		}
	}
}
