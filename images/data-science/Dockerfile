# Everything in ctrun/python, plus numpy on OpenBLAS, pandas, matplotlib and scipy.
ARG BASE=debian:12-slim
FROM $BASE
COPY packages /etc/ctrun-packages
RUN xargs dpkg --status </etc/ctrun-packages >/dev/null 2>&1 || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends \
        </etc/ctrun-packages && rm -r /var/lib/apt/lists/*; }

# A sandbox's root is read-only, so `pip install --user` cannot harm the system's packages.
RUN rm -f /usr/lib/python3*/EXTERNALLY-MANAGED

# matplotlib keeps its list of fonts in the user's home, which is empty in every new sandbox, and
# takes no read-only cache folder. So the list moves to its data folder, and is made here, once.
RUN fonts=/usr/lib/python3/dist-packages/matplotlib/font_manager.py \
    && sed -i 's/mpl\.get_cachedir()/mpl.get_data_path()/' $fonts \
    && python3 -m py_compile $fonts \
    && python3 -c 'import matplotlib.font_manager' \
    && ls /usr/share/matplotlib/mpl-data/fontlist-*.json

# There is no screen, so plt.show() saves PNG files.
COPY ctrun_plots.py /usr/lib/python3/dist-packages/
RUN cd /usr/lib/python3/dist-packages && chmod 644 ctrun_plots.py \
    && python3 -m py_compile ctrun_plots.py \
    && echo 'import ctrun_plots; ctrun_plots.save_shown_figures()' >ctrun_plots.pth
ENV LANG=C.UTF-8
CMD ["python3"]
