#!/bin/sh
# Creates the tables and Prometheus's token. Until there is a token, no role listens beyond loopback.
set -eu

if ! { [ -s prometheus-token ] && stream-ad token list | grep -q '^prometheus '; }; then
    stream-ad token revoke prometheus > /dev/null 2>&1 || true  # Its file may have been lost.
    stream-ad token add prometheus --right read > prometheus-token
fi
