package run

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/overlay"
)

func TestWhichFilesACommandPlainlyWrites(t *testing.T) {
	const folder = "(known after apply: task make, work.path | trim)"
	for line, want := range map[string][]string{
		"cat VERSION | grep -o 1 2>&1 >/dev/null":  nil,
		"kubectl apply -f web.yml -o name":         nil,
		"envsubst <in >out; date >> 'the log'":     {"out", "the log"},
		"cd build && sudo cp a b /srv/ && touch c": {"/srv/", "build/c"},
		"render | tee -a one two":                  {"one", "two"},
		"curl -s -o chart.tgz https://x":           {"chart.tgz"},
		"sed -i s/a/b/ values.yml":                 {"values.yml"},
		"git clone https://x chart":                {"chart"},
		"date >" + folder + "/stamp":               {folder + "/stamp"},
	} {
		assert.Equal(t, want, writtenByCommand(line, ""), line)
	}
}

func TestWhichPlannedFileBearsOnAPath(t *testing.T) {
	files := plannedFiles{
		{machine: "here", step: 1, File: overlay.File{Path: "/tmp", Writer: "unpack"}},
		{machine: "here", step: 1, File: overlay.File{Path: "/srv/old", IsRemoved: true}},
		{machine: "here", step: 2, File: overlay.File{Path: "/srv/old/new", Content: []byte("1")}},
		{machine: "there", step: 3, File: overlay.File{Path: "/etc/hosts"}},
	}
	for path, want := range map[string]string{
		"/tmp/any": "/tmp", "/tmp/site/values": "", "/srv/old/other": "/srv/old", "/srv/old/new": "/srv/old/new", "/srv": "/srv/old/new",
		"/srv/older": "", "/etc/hosts": "",
	} {
		got := ""
		if file := files.last("here", path, "/tmp/site"); file != nil {
			got = file.Path
		}
		assert.Equal(t, want, got, path)
	}
}
