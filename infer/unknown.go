package infer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"andon/internal/core"
	"andon/internal/onnx"
)

// missing lists the keys without which scoring would rest on a guess.
func (c Card) missing() (keys []string) {
	if len(c.Classes) == 0 && c.Output != RawScore {
		keys = append(keys, "classes")
	}
	if c.Output == "" {
		keys = append(keys, "output")
	}
	return append(keys, c.Input.missing()...)
}

// askForCard returns the card to fill in, unless the runtime refuses the model, which no card mends.
func (s *Source) askForCard(keys []string, opts Options) error {
	if feeds := s.ONNX.Graph.Feeds(); len(feeds) > 0 {
		engine, err := start(floatGraph{s.ONNX.Marshal(), feeds[0].Name, outputNames(s.ONNX)}, opts)
		if err != nil {
			return err
		}
		if err := engine.close(); err != nil {
			return err
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "neither the file nor a card gives %s, and a guess would change the scores.\n", strings.Join(keys, ", "))
	fmt.Fprintf(&text, "It takes %s and returns %s.\n", describe(s.ONNX.Graph.Feeds()), describe(s.ONNX.Graph.Outputs))
	fmt.Fprintf(&text, "Save this as %s, with each ? filled in from the training code:\n\n", s.cardPath(".yaml"))
	line := func(setting, comment string) { fmt.Fprintf(&text, "%-20s # %s\n", setting, comment) }
	c := s.Card
	if len(c.Classes) == 0 && c.Output != RawScore {
		line("classes: ?", "in the model's order, such as [good, defect]; or classes_file: names.txt")
	}
	line("output: "+cmp.Or(string(c.Output), "?"), "logits, probabilities, score, boxes, yolov5, yolov8, yolo11, yolov10, yolo26 or yolox")
	line("input:", "with a yolo output, remove this line and those below")
	line("  color: "+cmp.Or(string(c.Input.Color), "?"), "rgb (Pillow, torchvision), bgr (OpenCV) or gray")
	line("  resize: "+cmp.Or(string(c.Input.Resize), "?"), "stretch, center-crop, letterbox, letterbox-top-left or none")
	line("  filter: "+cmp.Or(string(c.Input.Filter), "?"), "pil-bilinear (torchvision), pil-bicubic, pil-lanczos, pil-nearest; OpenCV's linear, cubic, area, nearest")
	line("  range: ?", "the value of white before mean and std: 1 or 255")
	line("  mean: ?", "such as [0.485, 0.456, 0.406]; remove the line if there is none")
	line("  std: ?", "such as [0.229, 0.224, 0.225]; likewise")
	return core.Invalid(errors.New(strings.TrimSpace(text.String())))
}

func describe(values []onnx.Value) string {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = v.Name + " " + strings.ReplaceAll(fmt.Sprint(v.Shape), "-1", "any")
	}
	return strings.Join(parts, ", ")
}
