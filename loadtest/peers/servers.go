package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	subject    = "oneloop"
	rootModule = "github.com/oneloop-go/oneloop"
	minNode    = 24
)

// A server is one implementation of the compared routes.
type server struct {
	name string
	// build puts the server in b.dir, notes its versions and returns its command line.
	build func(ctx context.Context, b *bench) ([]string, error)
}

func (s server) String() string { return s.name }

// Fastify is first so that an old Node.js is refused before the Go builds.
var servers = []server{
	{"fastify", buildFastify},
	{subject, buildOneloop},
	goPeer("fasthttp"),
	goPeer("fiber"),
	goPeer("nethttp"),
}

// source returns the path of a folder in the oneloop checkout.
func source(ctx context.Context, folder string) (string, error) {
	root, err := output(command(ctx, "go", "list", "-m", "-f", "{{.Dir}}", rootModule))
	return filepath.Join(root, folder), err
}

func buildOneloop(ctx context.Context, b *bench) ([]string, error) {
	dir, err := source(ctx, "cmd/oneloop")
	if err != nil {
		return nil, err
	}
	b.versions[subject] = "(not a git checkout)"
	if commit, err := output(command(ctx, "git", "-C", dir, "describe", "--always", "--dirty")); err == nil {
		b.versions[subject] = commit
	}
	binary, err := buildGo(ctx, b, subject, dir)
	return []string{binary, "serve"}, err
}

func goPeer(name string) server {
	return server{name, func(ctx context.Context, b *bench) ([]string, error) {
		dir, err := source(ctx, "loadtest/peers/servers/"+name)
		if err != nil {
			return nil, err
		}
		binary, err := buildGo(ctx, b, name, dir)
		return []string{binary}, err
	}}
}

// buildGo builds the command in dir, with the requirements of its own module.
func buildGo(ctx context.Context, b *bench, name, dir string) (string, error) {
	binary := filepath.Join(b.dir, name)
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	if _, err := output(command(ctx, "go", "-C", dir, "build", "-o", binary)); err != nil {
		return "", err
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", err
	}
	b.versions["go"] = info.GoVersion
	for _, dep := range info.Deps {
		switch dep.Path {
		case "github.com/gofiber/fiber/v3":
			b.versions["fiber"] = dep.Version
		case "github.com/valyala/fasthttp":
			if other, ok := b.versions["fasthttp"]; ok && other != dep.Version {
				return "", fmt.Errorf("it has fasthttp %s and another server has %s: require one version in both go.mod files", dep.Version, other)
			}
			b.versions["fasthttp"] = dep.Version
		}
	}
	return binary, nil
}

func buildFastify(ctx context.Context, b *bench) ([]string, error) {
	node, err := exec.LookPath(b.node)
	if err == nil {
		node, err = filepath.Abs(node)
	}
	if err == nil {
		b.versions["node"], err = output(command(ctx, node, "--version"))
	}
	if err == nil {
		err = checkNodeVersion(b.versions["node"])
	}
	if err != nil {
		return nil, fmt.Errorf(`%w
Get Node.js %[2]d from nodejs.org, or run
	micromamba create -y -p ~/node%[2]d -c conda-forge nodejs=%[2]d
and pass -node ~/node%[2]d/bin/node. Or leave fastify out of -servers`, err, minNode)
	}

	from, err := source(ctx, "loadtest/peers/servers/fastify")
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(b.dir, "fastify")
	if err := os.CopyFS(dir, os.DirFS(from)); err != nil {
		return nil, err
	}
	npm, err := exec.LookPath(filepath.Join(filepath.Dir(node), "npm"))
	if err != nil {
		npm = "npm"
	}
	install := command(ctx, npm, "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
	install.Dir = dir
	install.Env = append(install.Environ(), "PATH="+filepath.Dir(node)+string(os.PathListSeparator)+os.Getenv("PATH"))
	if _, err := output(install); err != nil {
		return nil, err
	}
	version := command(ctx, node, "-p", "require('fastify/package.json').version")
	version.Dir = dir
	b.versions["fastify"], err = output(version)
	return []string{node, filepath.Join(dir, "server.js")}, err
}

func checkNodeVersion(version string) error {
	var major int
	if _, err := fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.", &major); err != nil || major < minNode {
		return fmt.Errorf("want Node.js %d or later, found %q", minNode, version)
	}
	return nil
}
