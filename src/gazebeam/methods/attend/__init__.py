"""The default method. Every 8 ms:

    microphones  which work, and how far their gains are off
    tracker      audio and gaze → who of the talkers that count is speaking, and who is likeliest next
    newcomers    a first look that rests on a voice → a share of that posterior
    spatial      the noise matrices and each talker's transfer function → three beams
    mixer        the beams' powers → a gain for each beam and for the bare microphones, in each band
    spatial      the mixer's estimate of the speech's share → what to learn from this frame

`processor` joins them and turns the result into a filter from each microphone to each ear.
"""
