package aws

import (
	"context"
	"errors"
	"time"

	"gantry.deploy/moduleutil"
)

// PlaceOf returns the account and region that the options lead to, as far as it can find them out within ten
// seconds. It reads the options as other programs do: keys win over a profile, and no region is needed.
func PlaceOf(ctx context.Context, task *moduleutil.Task, options Options) (place moduleutil.Target) {
	const patience, shownOfKey = 10 * time.Second, 4
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if options.hasKeys() {
		options.Profile = ""
		place.Login = "the key that ends in " + options.AccessKey[max(0, len(options.AccessKey)-shownOfKey):]
	} else if options.Profile != "" {
		place.Login = "profile " + options.Profile
	}
	options.AWSConfig.Retries.TotalMaxAttempts = new(2)
	conn, err := Open(ctx, task, options)
	if errors.Is(err, errNoRegion) {
		options.Region = "us-east-1"
		conn, err = Open(ctx, task, options)
	} else if err == nil {
		place.Region = conn.Config.Region
	}
	if err != nil {
		return place
	}
	found, err := conn.Site(ctx, "STS").Identify(ctx)
	if err != nil {
		return place
	}
	// A store that only speaks S3 has no accounts, and all its keys lead to the one place.
	if found.Account == "" && options.hasKeys() {
		place.Login = ""
	}
	place.Account, place.Endpoint = found.Account, found.Endpoint
	return place
}
