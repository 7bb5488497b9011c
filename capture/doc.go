// Package capture turns sources into looks: the masked frames that a rule is to inspect, at the
// moments that its trigger picks.
//
// A Camera runs one feed. A folder's feed stays in this process (internal/folder). A stream's feed
// supervises a child process (internal/worker), which decodes (internal/stream), follows parts
// (internal/track), blacks out the masks (internal/region) and hands over only the frames that
// were asked for. Either feed puts its looks in a queue, which Camera.Looks drains.
package capture
