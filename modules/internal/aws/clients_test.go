package aws

import "testing"

func TestOnlyTasksWithEqualSettingsShareAnHTTPClient(t *testing.T) {
	strict := Options{ValidateCerts: true, AccessKey: "first"}
	first, _ := newHTTPClient(strict)
	for name, c := range map[string]struct {
		options  Options
		isShared bool
	}{
		"other keys":               {Options{ValidateCerts: true, AccessKey: "second"}, true},
		"no check of certificates": {Options{AccessKey: "first"}, false},
	} {
		if client, err := newHTTPClient(c.options); (client == first) != c.isShared || err != nil {
			t.Errorf("%s: shared is %t (%v), want %t", name, client == first, err, c.isShared)
		}
	}
}
