package core

// Point is x and y as fractions of a frame's width and height, from its top left corner.
type Point [2]float64

// Zone is a polygon on a frame. The empty zone is the whole frame.
type Zone []Point

// Rectangle is the zone between two opposite corners.
func Rectangle(x1, y1, x2, y2 float64) Zone {
	return Zone{{x1, y1}, {x2, y1}, {x2, y2}, {x1, y2}}
}

// Trigger says when a rule inspects.
type Trigger string

// The triggers.
const (
	OnPart     Trigger = "part"     // once for each part that crosses the zone
	OnExternal Trigger = "external" // when asked, over HTTP or MQTT
	OnInterval Trigger = "interval" // every so often
	OnEach     Trigger = "each"     // every image or frame
)
