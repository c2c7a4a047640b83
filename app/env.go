package app

import (
	"errors"
	"os"
	"reflect"
	"strings"

	"github.com/caarlos0/env/v11"
)

const envPrefix = "ONELOOP_"

// ConfigFromEnv reads the ONELOOP_ variables. One that is unset or empty leaves its
// field zero. The error names every variable with a bad value, and what it accepts.
//
// Spaces, a Windows line ending and one pair of quotes around a value are removed, since env files often
// leave them. Other ONELOOP_ variables are ignored. In a size, letter case does not matter; K, Ki and KiB
// are 1,024 and kB is 1,000, and likewise for M and G. Separators, as in 4,096 or 4.096, and negative
// values are refused.
func ConfigFromEnv() (Config, error) {
	variables := env.ToMap(os.Environ())
	for name, value := range variables {
		variables[name] = tidy(value)
	}

	var config Config
	var faults []error
	err := env.ParseWithOptions(&config, env.Options{Prefix: envPrefix, Environment: variables})
	all, _ := errors.AsType[env.AggregateError](err)
	for _, fault := range all.Errors {
		if bad, ok := errors.AsType[env.ParseError](fault); ok {
			name := variableName(bad.Name)
			fault = badSetting(name, bad.Name, variables[name])
		}
		faults = append(faults, fault)
	}
	return config, errors.Join(append(faults, config.checkWritten(variableName, variables))...)
}

// tidy removes what env files leave around a value: spaces, the CR of a Windows line
// ending, and quotes that no shell has taken off.
func tidy(value string) string {
	value = strings.TrimSpace(value)
	if n := len(value); n >= 2 && value[0] == value[n-1] && strings.ContainsRune(`"'`, rune(value[0])) {
		return strings.TrimSpace(value[1 : n-1])
	}
	return value
}

func variableName(field string) string {
	f, _ := reflect.TypeFor[Config]().FieldByName(field)
	return envPrefix + f.Tag.Get("env")
}
