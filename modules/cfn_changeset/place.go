package main

import (
	"context"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/moduleutil"
)

// placeModule tells the launcher which account a task of another collection would reach.
var placeModule = moduleutil.Define(moduleutil.Info{Name: "aws_place", ReadOnly: true, Internal: true},
	func(ctx context.Context, task *moduleutil.Task, options aws.Options) (map[string]moduleutil.Target, error) {
		return map[string]moduleutil.Target{"place": aws.PlaceOf(ctx, task, options)}, nil
	})
