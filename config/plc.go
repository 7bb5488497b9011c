package config

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strconv"

	"andon/capture"
	"andon/internal/core"
	"andon/internal/loopback"
	"andon/internal/strictyaml"
)

// PLC is the Modbus TCP server.
type PLC struct {
	Listen  string            `yaml:"listen"`
	Allow   []Network         `yaml:"allow"`
	Rules   []string          `yaml:"rules"`
	Recipes map[string]string `yaml:"recipes"` // a SKU for each number

	// Triggered is true if the PLC triggers the rules, and false if they notice parts themselves.
	Triggered bool `yaml:"-"`
}

// Network is written as one address, or as a range such as 192.0.2.0/24.
type Network struct{ netip.Prefix }

// UnmarshalYAML takes no host names, whose meaning could change.
func (n *Network) UnmarshalYAML(unmarshal func(any) error) error {
	return strictyaml.Scalar(unmarshal, func(text string) (err error) {
		if address, err := netip.ParseAddr(text); err == nil {
			n.Prefix = netip.PrefixFrom(address, address.BitLen())
		} else if n.Prefix, err = netip.ParsePrefix(text); err != nil {
			return fmt.Errorf("%.60q is not an address such as 192.0.2.20, or a range such as 192.0.2.0/24", text)
		}
		return nil
	})
}

func (c *checker) plc() {
	p := c.PLC
	if p == nil {
		return
	}
	s := section{c, "plc.", "plc: "}
	p.Listen = cmp.Or(p.Listen, "127.0.0.1:5020")
	host, _, err := net.SplitHostPort(p.Listen)
	if s.require(err == nil, "listen", "listen must be an address and a port, such as 127.0.0.1:5020") {
		s.require(loopback.Is(host) || len(p.Allow) > 0, "listen", "Modbus has no authentication, so off loopback it needs allow: the addresses of the PLCs")
	}
	for written, sku := range p.Recipes {
		number, err := strconv.ParseUint(written, 10, 16)
		s.require(err == nil && number > 0 && fmt.Sprint(number) == written && sku != "", "recipes", "recipes maps numbers from 1 to 65535, without leading zeros, to SKUs")
	}

	var rules []*Rule
	for i := range c.Rules {
		rule := &c.Rules[i]
		gates := rule.Trigger == core.OnExternal || rule.Trigger == core.OnPart
		if camera := c.Camera(rule.Camera); camera == nil || camera.Kind == "" {
			return // reported already, or not known without its secret
		} else if slices.Contains(p.Rules, rule.ID) || len(p.Rules) == 0 && gates && camera.Kind != capture.Posted {
			s.require(camera.Kind != capture.Posted && (gates || camera.Kind == capture.Folder), "rules", "rule %q does not inspect parts; it needs trigger: external or part, or a folder", rule.ID)
			rules = append(rules, rule)
		}
	}
	if !s.require(len(rules) > 0 && len(rules) >= len(p.Rules), "rules", "list under rules, once each, the rules that make the PLC's verdict; without that list, it takes those with trigger: external or part, and no folder's") {
		return
	}
	first := rules[0]
	p.Rules, p.Triggered = nil, first.Trigger == core.OnExternal
	for _, rule := range rules {
		p.Rules = append(p.Rules, rule.ID)
		rule.Deadline = cmp.Or(rule.Deadline, defaultDeadline) // a gate cannot use a verdict that comes at any time
		s.require(rule.Trigger == first.Trigger, "rules", "rules %q and %q have different triggers; list under rules those that make the PLC's verdict", first.ID, rule.ID)
		s.require(p.Triggered || rule.Camera == first.Camera && reflect.DeepEqual(zonesOf(rule), zonesOf(first)) && rule.WorstOf == first.WorstOf, "rules",
			"rules %q and %q notice parts separately, so their verdicts cannot be matched; give them one camera, zone and worst_of, or use trigger: external", first.ID, rule.ID)
	}
}

func zonesOf(rule *Rule) map[string]Zone {
	zones := map[string]Zone{"": rule.Zone}
	for name, sku := range rule.SKUs {
		if len(sku.Zone) > 0 {
			zones[name] = sku.Zone
		}
	}
	return zones
}
