package podcopy

import (
	"fmt"

	"gantry.deploy/moduleutil"
)

// Facts name what a copy to a pod has written. Receipts store them.
type Facts struct {
	Pod       string `json:"pod"`
	UID       string `json:"uid"`
	Container string `json:"container"`
	// Files holds each folder before what is in it.
	Files []record `json:"files"`
}

// A record tells how a copy has found and left one path.
type record struct {
	Path string `json:"path"`
	// Before and After are fingerprints, which IsSlow tells the kind of. Before is empty if there was nothing.
	Before string `json:"before,omitempty"`
	After  string `json:"after"`
	IsSlow bool   `json:"slow,omitempty"`
	// IsLost marks an earlier file that was too large to keep, or could not be read.
	IsLost bool `json:"lost,omitempty"`
	// Link, Mode, UID and GID are those of the earlier file.
	Link string `json:"link,omitempty"`
	Mode int64  `json:"mode,omitempty"`
	UID  int    `json:"uid,omitempty"`
	GID  int    `json:"gid,omitempty"`
}

// earlierContent is an origin's value for one overwritten file. Only a text can be searched for secrets.
type earlierContent struct {
	Text string `json:"text,omitempty"`
	Data []byte `json:"data,omitempty"`
}

func valueName(path string) string { return "file " + path }

func (u upload) originOf(found comparison) *moduleutil.Origin {
	origin := &moduleutil.Origin{Values: map[string]any{}}
	if found.isBlind || found.source.hasUnknowns {
		origin.Stays = []string{fmt.Sprintf("A file that it overwrites comes back only if it has at most %d KiB, "+
			"and after the run only if it is a text without a secret.", largestKept>>10)}
	}
	for _, d := range found.differences {
		switch {
		case d.before.content == nil:
		case !d.before.isText():
			origin.Values[valueName(d.path)] = moduleutil.Sensitive{Value: earlierContent{Data: d.before.content}}
		case d.before.isGuessable || d.replacesSecret():
			origin.Values[valueName(d.path)] = moduleutil.Sensitive{Value: earlierContent{Text: string(d.before.content)}}
		default:
			origin.Values[valueName(d.path)] = earlierContent{Text: string(d.before.content)}
		}
	}
	if !u.client.Task().CheckMode { // Only a receipt needs the fingerprints, and some are slow.
		origin.Facts = factsOf(found)
	}
	return origin
}

func factsOf(found comparison) Facts {
	facts := Facts{Pod: found.container.pod, UID: found.container.uid, Container: found.container.name}
	for _, parent := range found.newParents {
		facts.Files = append(facts.Files, record{Path: parent, After: string(folder)})
	}
	for _, d := range found.differences {
		isSlow := d.before.isGuessable || d.after.isGuessable
		facts.Files = append(facts.Files, record{
			Path: d.path, Before: d.before.fingerprint(d.path, isSlow), After: d.after.fingerprint(d.path, isSlow), IsSlow: isSlow,
			IsLost: d.losesContent(), Link: d.before.link, Mode: d.before.mode, UID: d.before.uid, GID: d.before.gid,
		})
	}
	return facts
}
