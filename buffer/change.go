package buffer

import (
	"bytes"
	"cmp"
)

func (c *change) add(record Record) error {
	room, err := record.put(c.tx)
	c.Tiers[record.Tier].Records++
	c.Tiers[record.Tier].Bytes += room
	return err
}

func (c *change) remove(record Record, room int64) error {
	c.Tiers[record.Tier].Records--
	c.Tiers[record.Tier].Bytes -= room
	return record.delete(c.tx)
}

func (c *change) removeID(id string) error {
	record, room, found, err := findRecord(c.tx, id)
	if !found {
		return err
	}
	return c.remove(record, room)
}

func (c *change) setAside(refused refusal) error {
	record, room, found, err := findRecord(c.tx, refused.id)
	if !found || record.Tier == SetAside {
		return err
	}
	// Reporting a refused loss record would only make another one to refuse.
	if record.Tier != Losses {
		err = c.lose(Cause{Refused, refused.reason}, record)
	}
	aside := record
	aside.Tier, aside.Body, aside.Blob = SetAside, bytes.Clone(record.Body), bytes.Clone(record.Blob)
	return cmp.Or(err, c.remove(record, room), c.add(aside))
}

func (c *change) mark(m mark) error {
	if !m.remove {
		_, err := put(c.tx, markPrefix+m.space, []byte(m.key), []byte(m.value))
		return err
	}
	if bucket := c.tx.Bucket([]byte(markPrefix + m.space)); bucket != nil {
		return bucket.Delete([]byte(m.key))
	}
	return nil
}

// shed drops records of the tiers up to highest until it has freed need bytes.
// It returns what is still needed.
func (c *change) shed(need int64, highest Tier, cause Cause) (int64, error) {
	type victim struct {
		Record
		room int64
	}
	for tier := SetAside; tier <= highest && need > 0; tier++ {
		var victims []victim // gathered first, since deleting under a cursor can skip keys
		err := eachRecord(c.tx, tier, 0, func(r Record, room int64) bool {
			victims, need = append(victims, victim{r, room}), need-room
			return need > 0
		})
		for _, v := range victims {
			if tier != SetAside {
				err = cmp.Or(err, c.lose(cause, v.Record))
			}
			err = cmp.Or(err, c.remove(v.Record, v.room))
		}
		if err != nil {
			return need, err
		}
	}
	return need, nil
}
