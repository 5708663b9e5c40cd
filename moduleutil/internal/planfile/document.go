package planfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"gantry.deploy/moduleutil/internal/plain"
)

// A plan and its receipt are stored alike: as JSON with a checksum, in a file or in an artifact.

const limitBytes = 64 << 20

// A Source is a plan or a receipt as a user gives it: its Content as plain data, or else the Path of a file. Either may be
// an [Artifact].
type Source struct {
	Path    string
	Content map[string]any
}

// Where names the source in a message. setting is the one that gave it.
func (s Source) Where(setting string) string {
	if s.Content != nil {
		return "in " + setting
	}
	return s.Path
}

// Load returns the content. An error continues a sentence whose subject is the file.
func (s Source) Load() (map[string]any, error) {
	if s.Content != nil {
		return Unpack(s.Content)
	}
	file, err := os.Open(s.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot be read (%w)", errors.Unwrap(err))
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(asUTF8(file), limitBytes+1))
	var value any
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot be read (%w)", err)
	case len(data) > limitBytes:
		return nil, fmt.Errorf("is larger than the limit of %d MiB", limitBytes>>20)
	case plain.Unmarshal(data, &value) != nil:
		return nil, errors.New("is empty or not JSON")
	}
	content, _ := value.(map[string]any)
	return Unpack(content)
}

// DecodeChecked decodes content whose checksum is right. An error continues a sentence whose subject is the file.
func DecodeChecked(content map[string]any, into any) error {
	if content["checksum"] != checksum(content) {
		return errDamaged
	}
	return decode(content, into)
}

func decode(content map[string]any, into any) error {
	data, _ := plain.Marshal(content)
	if err := plain.Unmarshal(data, into); err != nil {
		return fmt.Errorf("is not as gantry.deploy writes it (%w)", err)
	}
	return nil
}
