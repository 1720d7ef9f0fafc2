package pgcatalog

import (
	"github.com/winnowdb/winnow/internal/function"
	"github.com/winnowdb/winnow/internal/pgerr"
	"github.com/winnowdb/winnow/internal/types"
	"github.com/winnowdb/winnow/internal/vector"
)

func init() {
	texts := types.Of(types.TextArrayOID)
	define(12100, catalogSchema, "pg_settings", []column{
		{"name", types.Text}, {"setting", types.Text}, {"unit", types.Text}, {"category", types.Text}, {"short_desc", types.Text},
		{"extra_desc", types.Text}, {"context", types.Text}, {"vartype", types.Text}, {"source", types.Text},
		{"min_val", types.Text}, {"max_val", types.Text}, {"enumvals", texts}, {"boot_val", types.Text}, {"reset_val", types.Text},
		{"sourcefile", types.Text}, {"sourceline", types.Int4}, {"pending_restart", types.Bool},
	}, fillSettings)

	setConfig := scalar("set_config", types.TextOID, setConfig, types.TextOID, types.TextOID, types.BoolOID)
	setConfig.Volatility, setConfig.TakesNulls = function.Volatile, true
	function.Register(setConfig,
		scalar("current_setting", types.TextOID, currentSetting, types.TextOID),
		scalar("current_setting", types.TextOID, currentSetting, types.TextOID, types.BoolOID))
}

func fillSettings(c *Catalog, out *vector.Batch) error {
	for _, s := range c.Session.Settings().All() {
		context, source := "user", "session"
		if s.Fixed {
			context = "internal"
		}
		if s.Value == s.Default {
			source = "default"
		}
		out.AppendRow(text(s.Name), text(s.Value), types.Null, types.Null, text(s.Description),
			types.Null, text(context), text(s.Type), text(source),
			types.Null, types.Null, types.Null, text(s.Default), text(s.Default),
			types.Null, types.Null, types.BoolValue(false))
	}
	return nil
}

func currentSetting(c *Catalog, args []types.Value) (types.Value, error) {
	value, err := c.Session.Settings().Get(args[0].Bytes)
	if len(args) > 1 && args[1].IsTrue() && pgerr.Is(err, pgerr.UndefinedObject) {
		return types.Null, nil
	}
	return text(value), err
}

func setConfig(c *Catalog, args []types.Value) (types.Value, error) {
	if args[0].Null {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "SET requires parameter name")
	}
	if args[1].Null {
		return types.Null, pgerr.Unsupported("set_config with a NULL value").WithHint("Use RESET.")
	}
	if err := c.Session.SetConfig(args[0].Bytes, args[1].Bytes, args[2].IsTrue()); err != nil {
		return types.Null, err
	}
	return currentSetting(c, args[:1])
}
