// Package drift turns statistics into findings: it learns what a camera's pictures and a rule's
// scores are like, and names the cause when they are no longer so.
//
// Compare judges pictures against a Baseline. A Watch does that for one rule as inspections come,
// and decides when a finding opens and clears.
package drift

import "slices"

// Cause is what a finding blames.
type Cause string

// The causes.
const (
	Frozen       Cause = "frozen"
	CameraMoved  Cause = "camera_moved"
	Obstructed   Cause = "obstructed"
	TooDark      Cause = "too_dark"
	TooBright    Cause = "too_bright"
	ColourShift  Cause = "colour_shift"
	OutOfFocus   Cause = "out_of_focus"
	Noisy        Cause = "noisy"
	PartsChanged Cause = "parts_changed"
	RejectRate   Cause = "reject_rate"
	OverrideRate Cause = "override_rate"
	PolicyStale  Cause = "policy_stale"
)

// Causes lists them all. Each can bring about those after it, so of two findings the earlier is
// the likelier cause, and the one to put right first.
var Causes = []Cause{Frozen, CameraMoved, Obstructed, TooDark, TooBright, ColourShift, OutOfFocus, Noisy, PartsChanged, RejectRate, OverrideRate, PolicyStale}

// Rank is the place in Causes.
func (c Cause) Rank() int { return slices.Index(Causes, c) }

// Optical reports whether the cause lies with the camera or the light.
func (c Cause) Optical() bool { return c.Rank() < PartsChanged.Rank() }

// State completes a sentence that starts with a camera's name.
func (c Cause) State() string { return runbook[c].state }

// Steps are what to do, in order.
func (c Cause) Steps() []string { return slices.Clone(runbook[c].steps) }

const acceptStep = "If the change is meant, take a new baseline, and check the thresholds."

var runbook = map[Cause]struct {
	state string
	steps []string
}{
	Frozen: {"is frozen", []string{
		"Wave a hand before the lens, and see whether the picture follows.",
		"Restart the camera, then the recorder or program that passes its pictures on.",
		"Check the parts that passed since it froze: nothing looked at them.",
	}},
	CameraMoved: {"has moved", []string{
		"Turn the camera back until the picture matches the earlier one, and tighten its mount.",
		"If the camera is firm, check the guides and the fixture that place the parts.",
		acceptStep,
	}},
	Obstructed: {"is obstructed", []string{
		"Take away whatever is between the camera and the parts.",
		"Clean the lens and the housing's window.",
		"Look for a new shadow or glare on that part of the picture.",
		acceptStep,
	}},
	TooDark: {"is too dark", []string{
		"Check that every lamp is on, clean and aimed at the parts.",
		"Check that the lens is not covered, and that its iris has not been turned.",
		"Check the camera's exposure and gain.",
		acceptStep,
	}},
	TooBright: {"is too bright", []string{
		"Look for sunlight, an open door, a new lamp or a missing shade.",
		"Check the lens's iris, and the camera's exposure and gain.",
		acceptStep,
	}},
	ColourShift: {"has changed colour", []string{
		"Check whether a lamp was replaced, or other light falls on the parts.",
		"Fix the camera's white balance, and check that it is not in night mode.",
		"Clean the housing's window: a film of oil tints the picture.",
		acceptStep,
	}},
	OutOfFocus: {"is out of focus", []string{
		"Clean the lens and the housing's window.",
		"Focus on a part, and lock the ring.",
		"Check for vibration, a faster belt or a longer exposure.",
		acceptStep,
	}},
	Noisy: {"is noisy", []string{
		"Check the light: a camera makes up for a weak lamp with gain, and gain is noise.",
		"Check the camera's gain and noise reduction, and whether it runs hot.",
		"Check its cable and power supply.",
		acceptStep,
	}},
	PartsChanged: {"sees parts that have changed", []string{
		"Look at the latest parts: they may really be defective.",
		"Check that the running SKU is the right one.",
		"Ask about a new supplier, lot, tool or belt speed.",
		"If the parts are good, label some, tune or teach again, and take a new baseline.",
	}},
	RejectRate: {"rejects more than it did", []string{
		"Look at the latest rejects. If they are defective, the fault is in the process.",
		"If they are good, override them, and divert rejects to review meanwhile.",
		"Check exposure, lens, camera position and belt speed, then supplier, tool and product.",
		"Only then tune or teach again.",
	}},
	OverrideRate: {"is overridden more than is usual", []string{
		"Look at the overridden parts, and ask those who overrode them.",
		"If it is this camera alone, check its light, lens and mount.",
		"If it is several cameras, ask about a new supplier, tool or product.",
		"Only then tune or teach again.",
	}},
	PolicyStale: {"has thresholds that are due for a check", []string{
		"Tune on recent labels, and push the result.",
		"If the thresholds still hold, confirm them with `andon policy confirm`.",
	}},
}
