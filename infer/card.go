package infer

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"andon/internal/strictyaml"
)

// CardKey is the ONNX metadata key under which a model may carry its card.
const CardKey = "andon.card"

// CardVersion is the format of the cards that this release writes. A later one is refused.
const CardVersion = 1

const maxCardBytes = 16 << 20 // room for reference images

// Card says what a model's file does not. docs/models.md describes each key.
type Card struct {
	Version     int    `yaml:"version,omitempty"`
	Classes     Names  `yaml:"classes,omitempty,flow"`
	ClassesFile string `yaml:"classes_file,omitempty"`
	// Good names the classes that are no defect.
	Good   Names  `yaml:"good,omitempty,flow"`
	Output Output `yaml:"output,omitempty"`
	// MultiLabel says that the classes do not exclude each other.
	MultiLabel bool        `yaml:"multi_label,omitempty"`
	Input      Input       `yaml:"input,omitempty"`
	Tensors    Tensors     `yaml:"tensors,omitempty"`
	Boxes      Boxes       `yaml:"boxes,omitempty"`
	Tiles      *Tiles      `yaml:"tiles,omitempty"`
	References []Reference `yaml:"references,omitempty"`
}

// Names is a list of class names. They stay as typed: 007 and 1.10 are not numbers here.
type Names []string

func (n *Names) UnmarshalYAML(node ast.Node) error {
	list, is := node.(*ast.SequenceNode)
	if !is {
		return strictyaml.Fault(node, errors.New("write the names as a list, such as [good, defect]"))
	}
	*n = Names{}
	for _, item := range list.Values {
		if kind := item.Type(); kind == ast.MappingType || kind == ast.SequenceType || kind == ast.LiteralType || kind == ast.AnchorType {
			return strictyaml.Fault(item, errors.New("put this name in quotes"))
		}
		*n = append(*n, item.GetToken().Value)
	}
	return nil
}

// Tensors names a model's outputs, where it has several.
type Tensors struct {
	Scores  string `yaml:"scores,omitempty"`
	HeatMap string `yaml:"heat_map,omitempty"`
	Boxes   string `yaml:"boxes,omitempty"`
	Labels  string `yaml:"labels,omitempty"`
}

// Output is the meaning of what a model returns.
type Output string

// The outputs. Logits and Probabilities serve classifiers and, given for each pixel, segmentation.
const (
	Logits         Output = "logits"
	Probabilities  Output = "probabilities"
	RawScore       Output = "score" // one number on any scale; higher is worse
	YOLOv5         Output = "yolov5"
	YOLOv8         Output = "yolov8"
	YOLO11         Output = "yolo11"
	YOLOv10        Output = "yolov10"
	YOLO26         Output = "yolo26"
	YOLOX          Output = "yolox"
	BoxesAndScores Output = "boxes"
)

func (o *Output) UnmarshalText(text []byte) error {
	return oneOf(o, "output", text, Logits, Probabilities, RawScore, YOLOv5, YOLOv8, YOLO11, YOLOv10, YOLO26, YOLOX, BoxesAndScores)
}

func (o Output) isYOLO() bool { return strings.HasPrefix(string(o), "yolo") }

// oneOf reads a word of a closed list, in any letter case.
func oneOf[T ~string](into *T, key string, text []byte, choices ...T) error {
	words := make([]string, len(choices))
	for i, choice := range choices {
		if words[i] = string(choice); strings.EqualFold(words[i], strings.TrimSpace(string(text))) {
			*into = choice
			return nil
		}
	}
	return fmt.Errorf("%s: %q is none of %s", key, text, strings.Join(words, ", "))
}

// Marshal returns the card as YAML, for a file beside the model or for its metadata under CardKey.
func (c Card) Marshal() ([]byte, error) {
	c.Version = CardVersion
	return yaml.Marshal(c)
}

// overlay replaces those keys of c that the YAML text sets.
// It returns the text's content in a form that does not depend on comments, spacing or order.
func (c *Card) overlay(text []byte) (canonical []byte, err error) {
	_, err = strictyaml.DecodeAs(strictyaml.Format{MaxBytes: maxCardBytes, Literal: true}, "", text, c)
	if errors.Is(err, strictyaml.ErrEmpty) {
		return nil, nil
	}
	// A later card fails on its new keys, and its version says why. Andon writes that on the first line.
	if err != nil {
		_, _ = fmt.Sscanf(string(text), "version: %d\n", &c.Version)
	}
	if c.Version > CardVersion {
		return nil, fmt.Errorf("the card has version %d, and this program knows only %d: update it", c.Version, CardVersion)
	} else if err != nil {
		return nil, err
	}
	// Models' hashes rest on this form, in which numbers are numbers: 0.50 is 0.5.
	var content any
	if err := yaml.Unmarshal(text, &content); err != nil {
		return nil, err
	}
	if canonical, err = json.Marshal([]any{content, c.Classes, c.Good}); err != nil {
		return nil, errors.New("a number in the card is not finite")
	}
	return canonical, nil
}
