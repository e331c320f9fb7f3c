"""Live sound.

Audio runs in a process of its own (`worker`), so its callback shares the interpreter lock with nothing. The first
process (`session`) receives gaze, records and draws. They meet only in shared memory (`exchange`).
"""
