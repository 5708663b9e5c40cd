package charts

import (
	"regexp"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// A PEM block counts as one line, since two random ones may share some of their lines by chance.
var linePattern = regexp.MustCompile(`(?m)^.*-----BEGIN (?s:.*?)-----END .*$|^.*$`)

// sharedPart returns a text or a list of texts, with a placeholder for each part of it that is not the
// same in all others. It returns nil if no part is, or if they do not even have the same shape.
func sharedPart(value any, others []any) any {
	switch value := value.(type) {
	case string:
		lines, rows := linePattern.FindAllString(value, -1), [][]string{}
		for _, other := range others {
			text, isText := other.(string)
			rows = append(rows, linePattern.FindAllString(text, -1))
			if !isText || len(rows[len(rows)-1]) != len(lines) {
				return nil
			}
		}
		for i := range lines {
			lines[i] = sharedEnds(lines[i], column(rows, i))
		}
		if shared := strings.Join(lines, "\n"); strings.TrimSpace(shared) != moduleutil.UnknownText {
			return shared
		}
	case []any:
		items, rows := make([]any, len(value)), [][]any{}
		for _, other := range others {
			list, _ := other.([]any)
			rows = append(rows, list)
			if len(list) != len(value) {
				return nil
			}
		}
		for i, item := range value {
			items[i] = sharedPart(item, column(rows, i))
			if items[i] == nil {
				items[i] = moduleutil.UnknownText
			}
		}
		return items
	}
	return nil
}

func column[T any](rows [][]T, i int) (cells []T) {
	for _, row := range rows {
		cells = append(cells, row[i])
	}
	return cells
}

// sharedEnds puts a placeholder between the beginning and the end that a line shares with the others.
// It cuts only at punctuation that random texts lack, so that every run comes to the same result.
func sharedEnds(line string, others []string) string {
	others = slices.DeleteFunc(others, func(other string) bool { return other == line })
	if len(others) == 0 {
		return line
	}
	start, end := len(line), len(line)
	for _, other := range others {
		n, m := 0, 0
		for n < min(len(line), len(other)) && line[n] == other[n] && line[n] != '\n' {
			n++
		}
		for m < min(len(line), len(other))-n && line[len(line)-1-m] == other[len(other)-1-m] {
			m++
		}
		start, end = min(start, n), min(end, m)
	}
	head, tail := line[:strings.LastIndexAny(line[:start], " \t\"',=:")+1], line[len(line)-end:]
	if cut := strings.IndexAny(tail, "\"',;@"); cut >= 0 {
		return head + moduleutil.UnknownText + tail[cut:]
	}
	return head + moduleutil.UnknownText
}
