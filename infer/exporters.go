package infer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"andon/internal/onnx"
)

// exportersCard is as much of a card as a known exporter's file settles beyond doubt.
func exportersCard(model *onnx.Model) Card {
	if hasOutput(model, "pred_score") {
		return anomalibCard(model)
	}
	card := Card{Classes: pythonNames(model.Metadata["names"])}
	feeds := model.Graph.Feeds()
	if card.Classes == nil || len(feeds) == 0 || len(feeds[0].Shape) != 4 {
		return card
	}
	// From here on it is a file from Ultralytics. Only their YOLOv5 does not name its task.
	shape, open := feeds[0].Shape, slices.Min(feeds[0].Shape[2:]) <= 0
	if size := integersIn(model.Metadata["imgsz"]); len(size) == 2 && open {
		card.Input.Height, card.Input.Width = size[0], size[1]
	}
	switch task, stride := model.Metadata["task"], integersIn(model.Metadata["stride"]); {
	case task == "classify":
		card.Output = Probabilities
		card.Input.Color, card.Input.Resize, card.Input.Filter = RGB, CenterCrop, PILBilinear
		if shape[2] != shape[3] && !open || card.Input.Width != card.Input.Height {
			card.Input.Resize = Stretch
		}
	case len(stride) == 1 && slices.Contains([]string{"", "detect", "segment", "pose"}, task):
		card.Output = yoloLayout(model, len(card.Classes))
		if open {
			card.Input.Stride = stride[0]
		}
	}
	if shape[1] == 1 {
		card.Input.Color = Gray
	}
	return card
}

// anomalibCard relies on anomalib 2, which resizes and normalises inside the graph.
// Older exports, and those without a pre-processor, share the outputs but leave that to the caller.
func anomalibCard(model *onnx.Model) Card {
	card := Card{Output: RawScore, Tensors: Tensors{Scores: "pred_score"}}
	if hasOutput(model, "anomaly_map") {
		card.Tensors.HeatMap = "anomaly_map"
	}
	feeds := model.Graph.Feeds()
	if len(feeds) == 0 || !slices.ContainsFunc(model.Graph.Nodes, func(n onnx.Node) bool { return strings.Contains(n.Name, "pre_processor") }) {
		return card
	}
	card.Input = Input{Color: RGB, Resize: NoResize}
	if shape := feeds[0].Shape; len(shape) == 4 && min(shape[2], shape[3]) > 0 {
		// A size was fixed at export, and anomalib trains with torchvision's antialiased resize.
		card.Input.Resize, card.Input.Filter = Stretch, PILBilinear
	}
	return card
}

func hasOutput(model *onnx.Model, name string) bool {
	return slices.ContainsFunc(model.Graph.Outputs, func(v onnx.Value) bool { return v.Name == name })
}

// yoloLayout returns "" where the output's shape fits more than one layout, or none.
func yoloLayout(model *onnx.Model, classes int) Output {
	meta, shape := model.Metadata, model.Graph.Outputs[0].Shape
	description, extra := strings.ToLower(meta["description"]), extraColumns(model)
	switch {
	case len(shape) != 3 || strings.Contains(description, "detr"):
		return ""
	case meta["end2end"] == "True" || strings.Contains(meta["args"], "'nms': True"):
		return YOLOv10
	case meta["task"] != "" && (shape[1] == int64(4+classes+extra) || shape[1] == onnx.Dynamic && shape[2] == onnx.Dynamic):
		return YOLOv8
	case meta["task"] != "" && shape[2] == int64(6+extra) && (classes > 2 || strings.Contains(description, "yolov10")):
		return YOLOv10
	case meta["task"] == "" && shape[2] == int64(5+classes+extra) && (classes > 1 || shape[1] > 1000):
		// With one class a row has six numbers, as in YOLOv10, whose list is far shorter.
		return YOLOv5
	}
	return ""
}

// extraColumns counts the mask coefficients or key points that follow a YOLO candidate's scores.
func extraColumns(model *onnx.Model) int {
	if points := integersIn(model.Metadata["kpt_shape"]); len(points) == 2 {
		return points[0] * points[1]
	}
	if outputs := model.Graph.Outputs; len(outputs) == 2 && len(outputs[1].Shape) == 4 {
		return int(max(0, outputs[1].Shape[1]))
	}
	return 0
}

// withYOLOInput fills in the pre-processing that belongs to a YOLO family.
func (c Card) withYOLOInput() Card {
	fill := func(in *Input, fit Fit, color Color) {
		if in.Resize == "" {
			in.Resize = fit
		}
		if in.Color == "" {
			in.Color = color
		}
		if in.Filter == "" {
			in.Filter = Linear
		}
	}
	switch {
	case c.Output == YOLOX:
		fill(&c.Input, LetterboxTopLeft, BGR)
		if c.Input.Range == 0 && c.Input.Mean == nil && c.Input.Std == nil {
			c.Input.Range = 255
		}
	case c.Output.isYOLO():
		fill(&c.Input, Letterbox, RGB)
	}
	return c
}

var (
	digits = regexp.MustCompile(`\d{1,9}`)
	// An entry of a Python dict or list of strings, up to the comma or bracket that ends it.
	pythonEntry = regexp.MustCompile(`^\s*(?:['"]?(\d+)['"]?\s*:\s*)?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\s*[,}\]]`)
)

func integersIn(text string) (numbers []int) {
	for _, number := range digits.FindAllString(text, -1) {
		n, _ := strconv.Atoi(number)
		numbers = append(numbers, n)
	}
	return numbers
}

// pythonNames reads Python's str() of the class names, such as {0: "it's", 1: 'a, b'}.
// It returns nil unless that is a list, or a dict with each index from 0 up once.
func pythonNames(text string) []string {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return nil
	}
	byIndex := map[int]string{}
	count := 0
	for text = text[1:]; text != ""; count++ {
		entry := pythonEntry.FindStringSubmatch(text)
		if entry == nil {
			return nil
		}
		index, err := strconv.Atoi(entry[1])
		if err != nil {
			index = count
		}
		byIndex[index], text = unquotePython(entry[2]), text[len(entry[0]):]
	}
	var names []string
	for index := range count {
		if byIndex[index] == "" {
			return nil
		}
		names = append(names, byIndex[index])
	}
	return names
}

func unquotePython(literal string) string {
	var name strings.Builder
	for quote, rest := literal[0], literal[1:len(literal)-1]; rest != ""; {
		letter, _, tail, err := strconv.UnquoteChar(rest, quote)
		if err != nil {
			return ""
		}
		name.WriteRune(letter)
		rest = tail
	}
	return name.String()
}
