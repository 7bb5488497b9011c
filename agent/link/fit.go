package link

import "andon/agent/wire"

// fit encodes a status in at most limit bytes, leaving out more and more until it does. A larger
// one could get the station thrown off its broker at every connection.
func fit(status wire.Status, limit int) []byte {
	const note = "the status is larger than max_message, so parts of it are left out; `andon status` on the station has it all"
	encoded := wire.Encode(status)
	for _, shorten := range []func(){
		func() { status.Problems = append([]string{note}, status.Problems[:min(len(status.Problems), 5)]...) },
		func() {
			rules := make(map[string]wire.RuleStatus, len(status.Rules))
			for id, rule := range status.Rules {
				rules[id] = wire.RuleStatus{Camera: rule.Camera, Trigger: rule.Trigger, Model: rule.Model, PolicyVersion: rule.PolicyVersion, AuditRate: rule.AuditRate}
			}
			status.Rules, status.Findings = rules, nil
		},
		func() { status.Cameras = nil },
		func() { status.Rules, status.Context, status.Staged, status.Problems = nil, nil, nil, []string{note} },
	} {
		if len(encoded) <= limit {
			break
		}
		shorten()
		encoded = wire.Encode(status)
	}
	return encoded
}
