package planfile

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

// checksum tells a damaged file from a whole one, whatever a tool has done to spacing or the order of keys.
// It is no signature. It is the SHA-256 of all other keys, as Python's json.dumps writes them with sort_keys.
func checksum(content map[string]any) string {
	content = maps.Clone(content)
	delete(content, "checksum")
	hash := sha256.New()
	out := bufio.NewWriter(hash)
	writeCanonical(out, content)
	_ = out.Flush()
	return hex.EncodeToString(hash.Sum(nil))
}

func writeCanonical(out io.StringWriter, value any) {
	write := func(text string) { _, _ = out.WriteString(text) }
	switch value := value.(type) {
	case map[string]any:
		write("{")
		for i, key := range slices.Sorted(maps.Keys(value)) {
			write(separator(i) + `"` + plain.PythonText(key) + `": `)
			writeCanonical(out, value[key])
		}
		write("}")
	case []any:
		write("[")
		for i, item := range value {
			write(separator(i))
			writeCanonical(out, item)
		}
		write("]")
	case List:
		write("[")
		for i, item := range value {
			write(separator(i))
			if encoded, isEncoded := item.(*Item); isEncoded {
				write(encoded.canonical)
			} else {
				writeCanonical(out, plain.Of(item))
			}
		}
		write("]")
	case string:
		write(`"` + plain.PythonText(value) + `"`)
	case json.Number:
		write(canonicalNumber(value))
	case nil:
		write("null")
	default:
		write(fmt.Sprint(value))
	}
}

func separator(position int) string {
	if position == 0 {
		return ""
	}
	return ", "
}

// canonicalNumber spells a number as Python does once it has parsed it.
func canonicalNumber(number json.Number) string {
	value, err := number.Float64()
	switch size := math.Abs(value); {
	case number == "-0":
		return "0"
	case err != nil || !strings.ContainsAny(number.String(), ".eE"):
		return number.String()
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.FormatFloat(value, 'e', -1, 64)
	case value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}
