"""The classes of the small transducer, but for the blank."""

ALPHABET = " abcdefghijklmnopqrstuvwxyz'"
