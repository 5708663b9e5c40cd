package kube

import (
	"encoding/base64"
	"fmt"
	"regexp"

	"gantry.deploy/moduleutil"
)

var (
	secretName = regexp.MustCompile(`(?i)pass|secret|token|key|credential|auth`)
	secretPath = regexp.MustCompile(`^(data|stringData)\b|last-applied-configuration`)
	// A chart's checksum of a Secret is a fast hash, and so a shortcut to a weak password.
	secretChecksumPath = regexp.MustCompile(`(?i)annotations.*checksum.*(secret|password|credential)`)
)

// LooksSecret reports whether a key's name suggests that its value is confidential.
func LooksSecret(name string) bool { return secretName.MatchString(name) }

func (o Object) isSecret() bool { return o.groupKind() == "Secret" }

// SecretData returns the values that the Secrets among objects hold, decoded where they can be.
func SecretData(objects ...Object) []string {
	var values []string
	for _, o := range objects {
		if !o.isSecret() {
			continue
		}
		for _, section := range []string{"data", "stringData"} {
			entries, _ := o[section].(map[string]any)
			for _, entry := range entries {
				text := fmt.Sprint(entry)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && section == "data" {
					text = string(decoded)
				}
				if entry != nil {
					values = append(values, text)
				}
			}
		}
	}
	return values
}

func maskSecretFields(o Object, fields []moduleutil.Field) {
	for i, field := range fields {
		if o.isSecret() && secretPath.MatchString(field.Path) || secretChecksumPath.MatchString(field.Path) {
			fields[i] = Masked(field)
		}
	}
}

// Masked returns a field that shows only whether there is a value before and after.
func Masked(field moduleutil.Field) moduleutil.Field {
	for _, value := range []*any{&field.Before, &field.After} {
		if *value != nil {
			*value = moduleutil.Masked
		}
	}
	return field
}
