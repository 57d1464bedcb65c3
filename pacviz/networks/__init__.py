"""The network, its derivatives and its weight noise. Imports torch."""
