package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"andon/hub/bucket"
	"andon/hub/store"
	"andon/internal/core"
)

// hubPlace says where a hub keeps its store.
type hubPlace struct {
	Data string `default:"andon-hub" env:"ANDON_HUB_DATA" placeholder:"DIR" help:"The hub's folder (default: ${default})."`

	Database       string `group:"A fleet's store" env:"ANDON_DATABASE" placeholder:"URL" help:"postgres://USER@HOST/NAME. The password is read from ANDON_DATABASE_PASSWORD."`
	Bucket         string `group:"A fleet's store" env:"ANDON_BUCKET" placeholder:"URL" help:"https://HOST/BUCKET, for frames and models. The key is read from ANDON_BUCKET_KEY_ID and ANDON_BUCKET_SECRET."`
	BucketRegion   string `group:"A fleet's store" env:"ANDON_BUCKET_REGION" placeholder:"NAME" help:"The bucket's region (default: us-east-1)."`
	BucketInsecure bool   `group:"A fleet's store" env:"ANDON_BUCKET_INSECURE" help:"Allow http:// off loopback."`
}

// servers is nil for a hub that keeps all in its folder.
func (p hubPlace) servers() (*store.Servers, error) {
	if p.Database == "" && p.Bucket == "" {
		return nil, nil
	} else if p.Database == "" || p.Bucket == "" {
		return nil, core.Invalidf("--database and --bucket go together, since replicas must share both records and frames")
	}
	s := &store.Servers{Database: p.Database, Bucket: bucket.Options{URL: p.Bucket, Region: p.BucketRegion, Insecure: p.BucketInsecure}}
	for name, value := range map[string]*string{"ANDON_DATABASE_PASSWORD": &s.Password, "ANDON_BUCKET_KEY_ID": &s.Bucket.KeyID, "ANDON_BUCKET_SECRET": &s.Bucket.Secret} {
		var err error
		if *value, err = secret(name); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// open is for the commands that work beside a hub, running or not.
func (p hubPlace) open(ctx context.Context) (*store.Store, error) {
	servers, err := p.servers()
	if err != nil {
		return nil, err
	} else if servers != nil {
		return store.Connect(ctx, *servers)
	}
	return store.OpenExisting(ctx, p.Data)
}

// secret reads the variable NAME, or else the file that NAME_FILE names.
func secret(name string) (string, error) {
	value, path := os.Getenv(name), os.Getenv(name+"_FILE")
	if path == "" {
		return value, nil
	} else if value != "" {
		return "", core.Invalidf("both %s and %[1]s_FILE are set; keep one", name)
	}
	content, err := os.ReadFile(path)
	if err != nil { // without the path, which may be the secret itself by mistake
		return "", core.Invalidf("the file that %s_FILE names cannot be read: %w", name, errors.Unwrap(err))
	}
	return strings.TrimRight(string(content), "\r\n"), nil
}
