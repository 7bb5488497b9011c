package agent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"andon/internal/core"
)

func TestAFrameFromAfterTheNextPartsTriggerIsNotThisParts(t *testing.T) {
	at := func(milliseconds int64) time.Time { return time.UnixMilli(milliseconds) }
	trigger := func(rule, part string, milliseconds int64) ask {
		return ask{rules: []string{rule}, context: core.Context{core.Part: part}, start: at(milliseconds)}
	}
	first := trigger("crack", "101", 0)
	for name, c := range map[string]struct {
		next ask
		want bool
	}{
		"the next part":    {trigger("crack", "102", 500), true},
		"one without id":   {trigger("crack", "", 500), true},
		"after the frame":  {trigger("crack", "102", 1901), false},
		"side by side":     {trigger("crack", "102", 20), false},
		"the same again":   {trigger("crack", "101", 500), false},
		"for another zone": {trigger("dent", "102", 500), false},
	} {
		var last lastTriggers
		last.note(first)
		last.note(c.next)
		assert.Equal(t, c.want, last.overtook(first, at(1900)), name)
	}
}
