package pgcatalog

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(12100, "pg_settings", `name text, setting text, unit text, category text = null, short_desc text, extra_desc text = null,
		context text, vartype text, source text, min_val text, max_val text, enumvals text[], boot_val text, reset_val text,
		sourcefile text = null, sourceline int4 = null, pending_restart bool = f`, fillSettings)
	provide(setConfig, "set_config(text, text, bool) text volatile nulls")
	// ALTER SYSTEM has taken effect already.
	provide(func(c call) (types.Value, error) { return yes, c.Rights().RequireSuperuser("reload the configuration") }, "pg_reload_conf() bool volatile")
	provide(currentSetting, "current_setting(text) text", "current_setting(text, bool) text")
}

func fillSettings(l *listing) {
	for _, s := range l.Session.Settings().All() {
		l.add(text(s.Name), text(s.InUnits), textOrNull(s.Unit), text(s.Description), text(s.Context), text(s.Type),
			text(pick(s.InUnits == s.Default, "default", "session")), textOrNull(s.Low), textOrNull(s.High),
			list(types.TextOID, each(s.Choices, text)), text(s.Default), text(s.Default))
	}
}

func currentSetting(c call) (types.Value, error) {
	value, err := c.Session.Settings().Get(c.args[0].Bytes)
	if c.option(1) && pgerr.Is(err, pgerr.UndefinedObject) {
		return types.Null, nil
	}
	return text(value), err
}

func setConfig(c call) (types.Value, error) {
	if c.args[0].Null {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "SET requires parameter name")
	}
	if c.args[1].Null {
		return types.Null, pgerr.Unsupported("set_config with a NULL value").WithHint("Use RESET.")
	}
	if err := c.Session.SetConfig(c.args[0].Bytes, c.args[1].Bytes, c.args[2].IsTrue()); err != nil {
		return types.Null, err
	}
	return currentSetting(c)
}
