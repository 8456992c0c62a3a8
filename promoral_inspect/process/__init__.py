"""The running program itself: its pace, how it ends early, and the user's code that it runs."""
